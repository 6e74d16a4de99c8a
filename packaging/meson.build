# What is installed beside the programs. systemd searches these folders under /usr and /usr/local.
install_data('profd.conf', install_dir: '/etc')

unit_dir = 'lib/systemd/system'
configure_file(input: 'systemd/profd.service.in', output: 'profd.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: unit_dir)
install_data('systemd/profd.socket', install_dir: unit_dir)
install_data('systemd/profd.sysusers', rename: 'profd.conf', install_dir: 'lib/sysusers.d')
