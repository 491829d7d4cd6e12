"""statusflow"""
