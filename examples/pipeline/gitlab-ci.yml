---
# For the repository that holds inventory.yml, as .gitlab-ci.yml. The runner needs this collection installed,
# and for the last two jobs SSH to the hosts.
stages: [render, preflight, install]

render:
  stage: render
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - >-
      ansible-playbook -i inventory.yml slurmwright.cluster.render
      -e slurm_findings_file=findings.json -e slurm_findings_format=gitlab
  artifacts:
    when: always
    paths: [rendered]
    reports: {codequality: findings.json}

preflight:
  stage: preflight
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - >-
      ansible-playbook -i inventory.yml slurmwright.cluster.preflight --diff
      -e slurm_findings_file=findings.json -e slurm_findings_format=gitlab
  artifacts:
    when: always
    reports: {codequality: findings.json}

install:
  stage: install
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
  resource_group: cluster
  script:
    - ansible-playbook -i inventory.yml slurmwright.cluster.install
