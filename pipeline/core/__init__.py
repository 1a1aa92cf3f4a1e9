"""What every layer needs: errors, files, records, progress, parallel work and templates."""
