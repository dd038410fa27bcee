"""The fuser: `grouping` finds calls that can be one loop, `formulas` holds their maths, and `loops` runs it."""
