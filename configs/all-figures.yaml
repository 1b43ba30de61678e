# The batch behind `nlsp all-figures`. Each `name` opens the names of its figures and tables.
# `title` and `question` replace the command's own. `figures` names a chapter's, the best first.
title: Generalisation, from weight decay to ensembles
runs:
  - {name: checkpoint-4-1, experiment: checkpoint 4.1}
  - {name: checkpoint-4-2, title: "Checkpoint 4.2: predicting sunspots", experiment: checkpoint 4.2}
  - {name: checkpoint-4-3, experiment: checkpoint 4.3}
  - name: challenge
    title: "The challenge: bias and variance on sunspots"
    experiment: checkpoint challenge
    subset_size: [15, 30, 60, 200]
  - name: sunspots
    title: Sunspot forecasts with every method
    experiment: sunspots
    figures: [predictions, candidates]
  - name: solar-cycle
    title: The next solar cycle
    question: How many years ahead can sunspots be forecast?
    experiment: sunspots
    models: [ridge, bnn]
    lags: 12  # a whole cycle
    transform: sqrt
    horizon: 15
    figures: [forecast, skill]
  - name: forecast
    title: A week ahead in Fort Collins
    question: How many days ahead can a station's own record forecast its minimum temperature?
    experiment: forecast
    data: fort-collins  # twenty years to verify on: one year cannot tell skill from luck
    target: temp_min
    models: [climatology, ridge]
    lags: 2
    horizon: 7
    figures: [skill, forecast]

  - name: bnn
    experiment: bnn
    figures: [fit, settling, cv_check, predicted]
  - name: bnn-relevance
    title: "Bayesian networks: which size, and which inputs?"
    question: Can the evidence choose a network's size, and tell which of its inputs matter?
    experiment: bnn
    data: friedman
    rows: 300  # few enough that a network can be too large for them
    hidden: [2, 4, 8, 16]
    members: 5
    ard: true
    figures: [evidence, relevance, settling, fit, predicted]
  - {name: q2, experiment: bootstrap-fraction}
  - name: ensemble
    question: >-
      Is the average of many networks better than a typical one, or than the one that validates
      best? Q3: prove that (ε₁ + ε₂)² ≤ 2(ε₁² + ε₂²).
    experiment: ensemble
    figures: [fit, variance, ensemble_size, predicted]
  - name: ensemble-size
    title: Should members overfit?
    question: Averaging removes variance and not bias, so should an ensemble's members overfit?
    experiment: ensemble
    data: friedman  # ten inputs and few rows, so that overfitted members differ widely
    rows: 100
    alpha: 0
    members: 15
    repetitions: 3
    hidden: [1, 2, 3, 5, 10]
    figures: [hidden, ensemble_size]
  - name: q4
    title: "Q4: 25 folds of 30 members make 750 networks"
    question: >-
      Q4: with 50 years of data, 25-fold cross-validation and an ensemble of 30 networks from
      random starts, how many networks must be trained?
    experiment: compare
    data: el-nino
    models: [mlp]
    alpha: 0.05
    folds: 25
    members: 30
    figures: [errors]
  - name: bagging
    title: Bagging rainfall in Seattle
    experiment: bagging
    test_fraction: 0.2  # so that the figures are all of one ensemble, and not of five more
    figures: [ensemble_size, early_stopping, effects, fit, predicted, pit]
  - name: bagging-votes
    title: Bagging by vote on few rows
    question: Does a vote among bagged classifiers beat a single one?
    experiment: bagging
    data: circle
    rows: 100
    figures: [ensemble_size, confusion]
  - name: stacking
    experiment: stacking
    figures: [bias_sd, systematic_error, predicted]
  - name: boosting
    title: Boosting and wrong labels
    experiment: boosting
    corrupt: 0.05
    figures: [rounds, corruption, hard_rows, confusion]
  - name: compare
    title: The models of the notes, on rainfall in Seattle
    experiment: compare
    models: [linear, stepwise, ridge, lasso, mlp, bnn, bagging, stacking, boosting]
    figures: [errors]
  - name: committee
    experiment: committee
    figures: [members, response]

  - {name: timeavg, experiment: timeavg}
  - name: timeavg-persistent
    title: Time-averaging with autocorrelation
    question: Does averaging still make a relation linear when each day resembles the last?
    experiment: timeavg
    autocorrelation: 0.8
  - name: timeavg-jfk
    title: Time-averaging of visibility at JFK
    question: Is real weather more linear in its weekly means than hour by hour?
    experiment: timeavg
    data: jfk-weather
    windows: [1, day, 7d]
    min_coverage: 0.8
  - name: extremes-yearly
    title: A century of yearly extremes in Fort Collins
    question: Have a station's cold nights and hot days changed over a century?
    experiment: extremes
    data: fort-collins
    columns: [temp_min, temp_max]
    statistics: [p10, p90, mean]
    figures: [indices, gain]
  - name: extremes
    title: Extremes keep a threshold that means lose
    question: Do monthly maxima keep a threshold that monthly means average away?
    experiment: extremes
    data: threshold
    target: y
    period: month
    statistics: [mean, max]
    figures: [relation, gain]
  - name: extremes-synthetic
    title: Extremes of a parabola, which is nearly straight where they fall
    question: Do extremes keep more nonlinearity than means whatever the relation?
    experiment: extremes
    data: quadratic
    period: month
    statistics: [mean, p90, max]
    figures: [relation, gain]

  # A penalty is for when predictors are many and rows few: here ten, and 45 to train on.
  - name: ridge
    title: Ridge regression on few rows
    experiment: ridge
    test_fraction: 0.9
    figures: [path, validation, predicted]
  - name: lasso
    title: The lasso on few rows
    experiment: lasso
    test_fraction: 0.9
    figures: [path, validation, predicted]
