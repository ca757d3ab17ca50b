config = declare_dependency(dependencies: [common, tables, yaml])
