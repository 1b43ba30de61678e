# The notes' Q4: 50 years, 25 folds and 30 members. Run it with `nlsp run configs/q4.yaml`.
experiment: compare
data: el-nino  # December's sea temperature from April to September's, 1961-2010
models: [mlp]
alpha: 0.05  # 48 rows leave too few to stop early on
folds: 25
members: 30
