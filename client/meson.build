profctl_main = files('main.c')
client_dep = declare_dependency(dependencies: common_dep)
