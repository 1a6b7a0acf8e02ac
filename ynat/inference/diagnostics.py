"""Whether chains have converged, by ArviZ's measures."""

import arviz as az
import xarray as xr

MAX_R_HAT, LEAST_ESS = 1.01, 400


def diagnose(draws: xr.Dataset) -> tuple[dict[str, float], list[str]]:
    """R-hat and the effective number of draws at their worst, and what they say is wrong."""
    r_hat, ess = float(az.rhat(draws).to_dataarray().max()), float(az.ess(draws).to_dataarray().min())
    faults = {f"R-hat is {r_hat:.3f}": not r_hat <= MAX_R_HAT, f"only {ess:.0f} effective draws": not ess >= LEAST_ESS}
    return {"r_hat": r_hat, "ess": ess}, [fault for fault, present in faults.items() if present]
