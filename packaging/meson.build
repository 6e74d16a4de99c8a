# The installed files other than programs. systemd searches these folders under /usr and /usr/local.
unit_dir = 'lib/systemd/system'
foreach unit : ['profd.service', 'profd-push.service']
  configure_file(input: 'systemd' / unit + '.in', output: unit,
    configuration: {'bindir': get_option('prefix') / get_option('bindir')},
    install_dir: unit_dir)
endforeach
install_data('systemd/profd.socket', install_dir: unit_dir)
install_data('systemd/profd.sysusers', rename: 'profd.conf', install_dir: 'lib/sysusers.d')

meson.add_install_script('install-config', files('profd.conf'))
meson.add_install_script('install-config', files('profd-push.conf'))

scdoc = find_program('scdoc', native: true)
foreach page : ['libprofd.3', 'profctl.1', 'profd.conf.5', 'profd.8', 'profd-push.8']
  custom_target(page, input: 'man' / page + '.scd', output: page,
    command: scdoc, feed: true, capture: true,
    install: true, install_dir: get_option('mandir') / 'man' + page.split('.')[-1])
endforeach

install_data('completions/profctl.bash', rename: 'profctl',
  install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('completions/_profctl', install_dir: get_option('datadir') / 'zsh/site-functions')
