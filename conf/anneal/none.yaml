# Alpha stays as it is
schedule: none
iterations: null
