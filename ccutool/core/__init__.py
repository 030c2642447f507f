"""What every package uses: errors, limits, findings, checked values, wording and call lines."""
