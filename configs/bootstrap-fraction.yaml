# The share of the rows that a bootstrap sample draws.
experiment: bootstrap-fraction
sizes: [1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000]
repetitions: 5000
