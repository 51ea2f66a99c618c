"""The further runs that a notebook sheet needs: of its solution, and for carried errors."""
