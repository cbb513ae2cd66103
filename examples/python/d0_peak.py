import matplotlib.pyplot as plt
import sluice

loose = {"Hlt1D2KPi.min_pt": 1000}
r = sluice.run("hlt1_pp", events=2000, decay="D0 -> K- pi+", pile_up=1, set=loose, truth=True)
mass, is_true = r["Hlt1D2KPi"]["mass"], abs(r["Hlt1D2KPi"]["true_pdg"]) == 421
plt.hist([mass[is_true], mass[~is_true]], bins=25, stacked=True)
plt.savefig("d0_peak.png")
print(f"{is_true.sum()} true D0 at {mass[is_true].mean():.0f} MeV")
