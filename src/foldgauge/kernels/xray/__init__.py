"""The inner loops of ensemble refinement: forces, motion, crystal contacts and maps."""
