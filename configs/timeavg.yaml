# How averaging over time hides nonlinearity.
experiment: timeavg
windows: null  # 1,7,30 for daily records; 1,24,168 for hourly; 1,3,12 for monthly
min_coverage: 1  # whole windows only
deseasonalize: false
folds: 5
level: 0.95

# The notes' series, used when no data are named.
days: 210000
autocorrelation: 0

# The nonlinear fit. On the notes' series it is a parabola, unless a model is named.
model: null  # bnn
hidden: 8
members: 5
