"""Who gets in, what a class sees of the teacher's run, and how much of the server one person may use."""
