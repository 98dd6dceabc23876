"""Measures of whole dialogues, such as working alliance or change in distress. Each is one file, with a subclass of
`base.MeasureOperation`."""
