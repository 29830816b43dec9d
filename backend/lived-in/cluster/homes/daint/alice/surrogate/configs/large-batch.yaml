layers: 24
width: 1024
precision: bf16
samples_per_gpu: 4096
learning_rate: 8.0e-4
