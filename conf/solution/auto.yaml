# mss itself if that is berge or a (C)CE solver, else nash for two players and mwcce for more
{}
