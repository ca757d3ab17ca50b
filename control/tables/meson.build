tables = declare_dependency(dependencies: common)
