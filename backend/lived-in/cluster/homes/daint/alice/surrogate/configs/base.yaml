layers: 24
width: 1024
precision: bf16
samples_per_gpu: 512
learning_rate: 3.0e-4
