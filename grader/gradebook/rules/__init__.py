"""Pure rules for scores, rubrics, edit histories and late penalties. They read no store."""
