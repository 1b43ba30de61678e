# Bias and variance against weight decay.
experiment: checkpoint 4.3
alpha_grid: log:1e-3:1e3:61
size: 5
repetitions: 20000  # the same training sets serve every decay
weights: [1, 2, 0.5]  # the intercept first
noise: 1  # a standard deviation
test_size: 10000
