# Predict sunspots, or any series, against the number of lags.
experiment: checkpoint 4.2
lags: null  # from 1 to as many as the series can bear, at most 100
alpha: 0
# A yearly record that covers 1700-1979 is split as in the sheet: train to 1920, test to 1979.
# Any other is tested on its last fifth. `train_end` and `test_end` override both.

demonstration:  # used only on these data
  data: sunspots
