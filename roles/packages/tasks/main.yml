---
- name: Install what is missing
  when: packages_wanted | length > 0
  block:
    - name: Keep Slurm, munge and MariaDB at their versions
      slurmwright.cluster._package_plan:
        names: "{{ packages_wanted }}"
      register: __packages_plan

    - name: Install the packages
      ansible.builtin.apt:
        name: "{{ __packages_plan.names }}"
        state: present
        # With something to protect, the plan has refreshed the lists, and holds only for those.
        update_cache: "{{ __packages_plan.protected | length == 0 }}"
        install_recommends: false
        lock_timeout: 300
        # Started without a configuration, slurmd would search DNS for one until systemd gives up.
        policy_rc_d: 101
      register: __packages_apt
      when: __packages_plan.manager == 'apt'

    # The policy above has denied this too. D-Bus then shuts out a new polkitd, and firewalld hangs on it.
    - name: Let D-Bus see the accounts that the packages have made  # noqa: no-handler
      ansible.builtin.command: invoke-rc.d dbus reload
      when: __packages_apt is changed
      changed_when: false
      failed_when: false

    - name: Install the RPMs
      ansible.builtin.dnf:
        name: "{{ __packages_plan.names }}"
        state: present
        # With their other versions out of sight, dnf takes packages that fit the installed ones, or fails.
        exclude: "{{ __packages_plan.protected }}"
        nobest: true
        install_weak_deps: false
        lock_timeout: 300
      when: __packages_plan.manager == 'dnf' and __packages_plan.names | length > 0
