# Training and test error against the size of the training set.
experiment: checkpoint 4.1
sizes: 5:14,17,20,30,50,100,200,500,1000
# The two models differ by 4% at N = 6, where the test error has a very long tail.
repetitions: 100000
weights: [1, 2, 0.5]  # the intercept first
noise: 0.75  # a standard deviation
test_size: 10000
