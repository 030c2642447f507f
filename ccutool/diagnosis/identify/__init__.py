"""Who is who: processes, ranks, runs and the incident that is judged."""
