"""The stand-ins for the commands of CRF++ and Wapiti."""
