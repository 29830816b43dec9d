whatis("Description: An example module, which adds the command hello")
prepend_path("PATH", "/opt/cluster/apps")
