---
packages_wanted: []
