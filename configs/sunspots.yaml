# Honest forecasts of sunspots, or of any series.
experiment: sunspots
models: null  # those that suit the series
lags: null  # a few that suit the series
transform: auto
choose: average
horizon: 0
hidden: 4
members: 8

demonstration:  # used only on these data, which are split as in the sheet
  data: sunspots
  models: [persistence, linear, ridge, lasso, differenced, bnn, bagging, hybrid]
  lags: [3, 6, 9, 12]
