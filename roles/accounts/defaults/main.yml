---
accounts_wanted: []
