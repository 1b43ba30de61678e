experiment: ridge
format: 1
seed: 0
no_figures: true
formats: [png]
jobs: null
time: null
missing: []
date_format: null
separator: null
decimal: null
header_row: null
sheet: null
data: diabetes
target: null
rows: null
noise: null
predictors: [bmi, bp]
exclude: null
order: auto
test_data: null
test_fraction: null
split_column: null
task: null
allow_negative: false
alpha_grid: [1.0, 10.0]
folds: null
no_standardize: false
