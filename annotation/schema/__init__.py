"""What a codebook is, and how questions, dialogues and answers fit together. Nothing here touches the database."""
