exec { 'return the text':
  provider    => shell,
  environment => ["GREETING=${facts['greeting']}"],
  command     => 'echo "text=$GREETING from Puppet" >>"$TOSCA_OUTPUTS"',
}
