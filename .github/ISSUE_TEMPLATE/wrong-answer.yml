name: A wrong or useless answer
description: ccutool blamed the wrong rank, passed a broken kernel, or could not read your input
body:
  - type: textarea
    id: report
    attributes:
      label: What ccutool said
      description: >
        For a diagnosis, paste the file that `ccutool diagnose PATH... --redact --report report.md`
        writes. Read it first: names that you chose for groups, models or kernels are not hidden.
        For a kernel, give the command, its output, and the smallest scenario or source that shows it.
    validations:
      required: true
  - type: textarea
    id: truth
    attributes:
      label: What was really wrong, if you know
  - type: input
    id: versions
    attributes:
      label: "`ccutool --version`, the CANN version and the chip"
    validations:
      required: true
