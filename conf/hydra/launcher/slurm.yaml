# Each job as a Slurm job, requeued and resumed when it is pre-empted or out of time
defaults:
  - submitit_slurm

partition: null # null is the cluster's default, here and below
account: null
qos: null
cpus_per_task: 2 # also the job's number of threads
mem_gb: 4 # of each job
timeout_min: 60 # of one attempt; it must hold at least one iteration
max_num_timeout: 20 # how often a job that ran out of time is requeued
signal_delay_s: 60 # how long before the limit a job is asked to stop
array_parallelism: 256 # jobs at a time
additional_parameters:
  requeue: true # after pre-emption, also where the cluster's default is not to
