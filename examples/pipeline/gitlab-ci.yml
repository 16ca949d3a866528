---
# For the repository that holds inventory.yml and facts.json, as .gitlab-ci.yml. The runner needs this collection
# installed, and for all jobs but the first SSH to the hosts. Add a schedule to the project for `drift`.
stages: [render, preflight, install]

render:
  stage: render
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - >-
      ansible-playbook -i inventory.yml slurmwright.cluster.render -e slurm_facts_file=facts.json
      -e slurm_findings_file=findings.json -e slurm_findings_format=gitlab
  artifacts:
    when: always
    reports: {codequality: findings.json}

# It also tries the jobs of slurm_expect.
preflight:
  stage: preflight
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - >-
      ansible-playbook -i inventory.yml slurmwright.cluster.preflight --diff -e slurm_plan_file=plan.json
      -e slurm_findings_file=findings.json -e slurm_findings_format=gitlab
  artifacts:
    when: always
    expose_as: plan
    paths: [plan.json, plan.md]
    reports: {codequality: findings.json}

# Whoever starts this job approves the plan of the same pipeline.
install:
  stage: install
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
  needs: [preflight]
  resource_group: cluster
  script:
    - ansible-playbook -i inventory.yml slurmwright.cluster.install -e slurm_approved_plan=plan.json
  after_script:
    - ansible-playbook -i inventory.yml slurmwright.cluster.history

drift:
  stage: preflight
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - >-
      ansible-playbook -i inventory.yml slurmwright.cluster.drift --diff
      -e slurm_findings_file=findings.json -e slurm_findings_format=gitlab
  artifacts:
    when: always
    reports: {codequality: findings.json}
