# inventory serve --operations operations.yaml
tools:
  Puppet:
    command: [
      puppet, apply, --detailed-exitcodes, --color=false,
      # Puppet makes its own folders, which in the sandbox must be ones that it may write to.
      "--confdir={scratch}", "--vardir={scratch}", "--ssldir={scratch}/ssl", "--codedir={scratch}",
      "--logdir={scratch}", "--rundir={scratch}", "--publicdir={scratch}", --no-manage_internal_file_permissions,
      "{artifact}",
    ]
    extensions: [ pp ]
    input_prefix: FACTER_
    success: [ 2 ]
