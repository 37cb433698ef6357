#!/usr/bin/env bash
# usage: launch.sh RANKS [MPIEXEC-OPTION...] PROGRAM [ARGUMENT...]
# Starts a test on this machine, however few cores it has and whoever runs it.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_btl=${OMPI_MCA_btl:-self,vader} OMPI_MCA_pml=ob1 OMPI_MCA_btl_vader_single_copy_mechanism=none
export ESPALIER_TEST_RANKS=1 OMP_WAIT_POLICY=passive
unset OMP_NUM_THREADS
exec mpiexec --oversubscribe --bind-to none -n "$@"
