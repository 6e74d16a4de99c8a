subdir('worker')

symbolize_dep = declare_dependency(dependencies: [worker_dep, unwind_dep, log_dep])
