# inventory serve --operations operations.yaml
tools:
  Puppet:
    command: [ puppet, apply, --detailed-exitcodes, --color=false, --confdir, "{scratch}", --vardir, "{scratch}", "{artifact}" ]
    extensions: [ pp ]
    input_prefix: FACTER_
    success: [ 2 ]
