#!/bin/bash
#SBATCH --time=10
echo left out
