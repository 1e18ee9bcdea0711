# Alpha rises to 1 in equal steps
schedule: linear
iterations: null # where it reaches 1; null is the run's iterations when it first starts
