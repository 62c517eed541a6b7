---
# In: __ib_common_stage, with source, checksum, remote_src and dest. Whoever uses the file checks its checksum on the host.
- name: Make the directory for the media
  ansible.builtin.file:
    path: "{{ __ib_common_stage.dest | dirname }}"
    state: directory
    mode: "0755"
  diff: false

- name: Download the media
  ansible.builtin.get_url:
    url: "{{ __ib_common_stage.source }}"
    dest: "{{ __ib_common_stage.dest }}"
    checksum: "{{ __ib_common_stage.checksum or omit }}"
    force: "{{ not __ib_common_stage.checksum }}"
    mode: "0644"
    timeout: 120
  when: "'://' in __ib_common_stage.source and not ansible_check_mode"

- name: Copy the media
  ansible.builtin.copy:
    src: "{{ __ib_common_stage.source }}"
    dest: "{{ __ib_common_stage.dest }}"
    remote_src: "{{ __ib_common_stage.remote_src }}"
    mode: "0644"
  diff: false
  when: "'://' not in __ib_common_stage.source and not ansible_check_mode"

- name: Check the media on the controller, where a real run checks them on the host
  when: ansible_check_mode and '://' not in __ib_common_stage.source and not __ib_common_stage.remote_src
  block:
    - name: Read the media
      ansible.builtin.stat:
        path: "{{ lookup('ansible.builtin.first_found', __ib_common_stage.source, errors='ignore') or __ib_common_stage.source }}"
        checksum_algorithm: sha256
        follow: true
        get_attributes: false
        get_mime: false
      delegate_to: localhost
      become: false
      vars:
        ansible_become: false
      register: __ib_common_media

    - name: Refuse media that are missing or have another checksum
      ansible.builtin.fail:
        msg: >-
          {{ 'Bad checksum: ' ~ __ib_common_stage.source ~ ' has sha256:' ~ __ib_common_media.stat.checksum ~ ', not '
             ~ __ib_common_stage.checksum ~ '. Fetch the file again, or correct the checksum.'
             if __ib_common_media.stat.checksum is defined
             else 'Cannot read the media ' ~ __ib_common_stage.source ~ ' on the controller. Check the path.' }}
      when: >-
        __ib_common_media.stat.checksum is not defined
        or (__ib_common_stage.checksum or '') not in ['', 'sha256:' ~ __ib_common_media.stat.checksum]
