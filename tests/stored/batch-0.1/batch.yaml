title: Stored by version 0.1
runs: [{name: decay, no_figures: 'true', experiment: checkpoint 4.3, repetitions: '50', alpha_grid: 'log:0.01:100:45',
    sweep: {size: [5, 6]}}]
