"""Why a model is not optimal: settings that it does not record, iteration limits and mistakes."""
