"""The jack in the box as a robotics student writes it: hand-made transforms and no helpers.

The physics and the defaults are those of jack_box.py, without friction.
"""

import numpy as np
import sympy as sym

import modelgen as mg

t = sym.symbols("t", real=True)
m_b, l_b, m_j, l_j, g = sym.symbols("m_b l_b m_j l_j g")
F, tau, omega = sym.symbols(r"F \tau \omega")
x_b, y_b, th_b = (sym.Function(name)(t) for name in ("x_b", "y_b", r"\theta_b"))
x_j, y_j, th_j = (sym.Function(name)(t) for name in ("x_j", "y_j", r"\theta_j"))
q = sym.Matrix([x_b, y_b, th_b, x_j, y_j, th_j])


def SE3(theta, x, y):
    c, s = sym.cos(theta), sym.sin(theta)
    return sym.Matrix(np.array([[c, -s, 0, x], [s, c, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]]))


def body_velocity(G):
    V = G.inv() * G.diff(t)
    return sym.Matrix([V[0, 3], V[1, 3], V[2, 3], V[2, 1], V[0, 2], V[1, 0]])


g_wb, g_wj = SE3(th_b, x_b, y_b), SE3(th_j, x_j, y_j)
V_b, V_j = body_velocity(g_wb), body_velocity(g_wj)
I_b = sym.diag(m_b, m_b, m_b, 0, 0, m_b * l_b**2 / 3)
I_j = sym.diag(m_j, m_j, m_j, 0, 0, m_j * l_j**2 / 6)
KE = 0.5 * V_b.T * I_b * V_b + 0.5 * V_j.T * I_j * V_j
PE = sym.Matrix([g * (m_b * g_wb[1, 3] + m_j * g_wj[1, 3])])

# Each wall's frame, with the axis across that wall, and each corner's frame.
walls = [(SE3(0, side * l_b / 2, 0), 0) for side in (1, -1)]
walls += [(SE3(0, 0, side * l_b / 2), 1) for side in (1, -1)]
corners = [SE3(0, sx * l_j / 2, sy * l_j / 2) for sx in (1, -1) for sy in (1, -1)]
g_bj = g_wb.inv() * g_wj
phi = sym.Matrix([(g_bk.inv() * g_bj * g_jc)[k, 3] for g_bk, k in walls for g_jc in corners])

model = mg.Lagrangian(
    KE - PE,
    q,
    forces=sym.Matrix([0, F, tau * sym.cos(omega * t), 0, 0, 0.0]),
    contacts=phi,
    params={m_b: 20, l_b: 10, m_j: 1, l_j: 1, g: 9.81, F: 196.2, tau: 2000, omega: 1.5},
    initial=np.array([0, 0, 0, 0.5, 1, 0.3, 0, 0, 0, 1, 0, 2]),
    scene=[
        mg.Rod(G * sym.Matrix([x, y, 0, 1]), G * sym.Matrix([-y, x, 0, 1]))
        for G, half in [(g_wb, l_b / 2), (g_wj, l_j / 2)]
        for x in (half, -half)
        for y in (half, -half)
    ],
    name="jack_box_student",
)
