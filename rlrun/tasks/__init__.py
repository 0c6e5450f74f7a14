"""Tasks. Each YAML file in conf/task names a function here, which builds a model or a simulator."""
