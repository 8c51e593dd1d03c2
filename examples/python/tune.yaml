# A search over a script that imports studyq, which needs no installing inside a study.
command: [python3, tune.py]

params:
  degree: { low: 1, high: 9, type: int }
  penalty: { low: 1e-6, high: 1.0, log: true }

objective: { minimize: test_error }
search: { trials: 20 }
