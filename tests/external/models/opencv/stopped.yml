%YAML:1.0
---
opencv_ml_svm:
   format: 3
   svmType: C_SVC
   kernel:
      type: RBF
      gamma: 0.5
   C: 2.
   term_criteria: { iterations:3 }
   var_count: 3
   class_count: 2
   class_labels: !!opencv-matrix
      rows: 2
      cols: 1
      dt: i
      data: [ -1, 1 ]
   sv_total: 6
   support_vectors:
      - [ 0., 0.209999993, 0.75 ]
      - [ 1.91999996, 0.439999998, 1.71000004 ]
      - [ -0.00999999978, -1.19000006, 1.52999997 ]
      - [ 3.33999991, -0.0500000007, 0.959999979 ]
      - [ 4.44999981, 0.589999974, 1.00999999 ]
      - [ 1.44000006, -0.889999986, 1.14999998 ]
   decision_functions:
      -
         sv_count: 6
         rho: 0.11389189603918036
         alpha: [ 1.1077287864283216, 1.4662504661778732,
             1.2662895626699773, -1.1077287864283216,
             -1.4662504661778732, -1.2662895626699773 ]
         index: [ 0, 5, 3, 1, 4, 2 ]
