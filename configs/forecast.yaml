# Forecast a station from its own variables, and verify every lead.
experiment: forecast
models: null  # those that suit the series
lags: null  # a few that suit the series
transform: auto
choose: average
horizon: 1
hidden: 6
members: 6

demonstration:  # used only on these data
  data: seattle-weather
  target: temp_min  # the afternoon's warmth and the wind bear on the next night
