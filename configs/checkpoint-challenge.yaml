# Bias and variance on subsets of the sunspot training years.
experiment: checkpoint challenge
alpha_grid: log:1e-5:1e2:57
subset_size: 15  # or several: 15,50,200
lags: 9
repetitions: 2000
scale: null  # the largest training value

demonstration:  # used only on these data
  data: sunspots
  scale: 191.2  # the course's, so that decays compare with its figures
